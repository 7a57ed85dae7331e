import { Budget } from '../../src/expression/budget.ts';
import { evaluate } from '../../src/expression/expression.ts';
import { attempt, Fault } from '../../src/expression/fault.ts';

export function contextOf(input = {}) {
  return { scope: { input }, budget: new Budget() };
}

export function resultOf(source, input) {
  return evaluate(source, contextOf(input));
}

/** The fault that `work` raises, or undefined if it gives a value. */
export function faultIn(work) {
  const result = attempt(work);
  return result instanceof Fault ? result : undefined;
}

export function faultOf(source, input) {
  return faultIn(() => resultOf(source, input));
}

export function listOf(length, item = (at) => at) {
  return Array.from({ length }, (_, at) => item(at));
}
