import { BookOpen, type IconNode, Workflow, Zap } from 'lucide';
import type { CatalogEntry } from '../../format/api/catalog.ts';

export const KINDS: Record<CatalogEntry['kind'], { label: string; icon: IconNode }> = {
  pipeline: { label: 'Pipeline', icon: Workflow },
  action: { label: 'Action', icon: Zap },
  skill: { label: 'Skill', icon: BookOpen },
};
