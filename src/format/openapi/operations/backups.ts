import {
  backupPage,
  backupPlan,
  freezeState,
  restoreBeginBody,
  restoreFinishBody,
  restoreRecordsBody,
  restoreState,
} from '../../api/backup.ts';
import type { Operations } from './operation.ts';

export const backups: Operations = {
  'POST /v1/freeze': { id: 'freeze', summary: 'Refuse all writes, and stop timers and calls', response: freezeState },
  'POST /v1/thaw': { id: 'thaw', summary: 'End a freeze', response: freezeState },
  'GET /v1/backup': { id: 'planBackup', summary: "Get a cursor for each partition's records", response: backupPlan },
  'GET /v1/backup/records': {
    id: 'getBackupRecords',
    summary: "Read a page of a partition's records",
    parameters: ['place'],
    response: backupPage,
  },
  'POST /v1/restore/begin': {
    id: 'beginRestore',
    summary: 'Begin a restore, or learn how far it has got',
    body: restoreBeginBody,
    response: restoreState,
  },
  'POST /v1/restore/records': {
    id: 'restoreRecords',
    summary: "Store a backup's next records",
    body: restoreRecordsBody,
    response: restoreState,
  },
  'POST /v1/restore/finish': {
    id: 'finishRestore',
    summary: 'Complete a restore, and let its runs move',
    body: restoreFinishBody,
    response: restoreState,
  },
  'POST /v1/restore/abandon': {
    id: 'abandonRestore',
    summary: 'Drop a restore that is not complete',
    response: restoreState,
  },
};
