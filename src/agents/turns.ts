import type { Json } from '../text/json';
import type { Outcome, Trajectory } from './trajectory';

/** An update that was accepted. With neither a result nor a failure, the run ended before it answered. */
export interface Turn extends Outcome {
  args: Json[];
  /** How many the run had when it accepted the update. */
  steps: number;
}

interface Update extends Turn {
  name: string;
  /** How many the run had by then. */
  modelCalls: number;
}

/** Tells a chat's turns from a run's other updates, such as an approval, whose result is not the agent's answer. */
export class Turns {
  /** By update id. */
  private readonly open = new Map<string, Update>();
  /** The last update of each name, oldest first. */
  private readonly latest = new Map<string, Update>();
  /** The names of the updates during which a model replied, and of those during which any step began. */
  private readonly withReply = new Set<string>();
  private readonly withStep = new Set<string>();

  constructor(private readonly trajectory: Trajectory) {}

  accept(id: string, name: string, args: Json[]): void {
    const update = { name, args, steps: this.trajectory.steps, modelCalls: this.trajectory.modelCalls.length };
    this.open.set(id, update);
    this.latest.delete(name);
    this.latest.set(name, update);
  }

  answer(id: string, outcome: Outcome): void {
    const update = this.open.get(id);
    if (update === undefined) return;
    this.open.delete(id);
    Object.assign(update, outcome);
    if (this.trajectory.modelCalls.length > update.modelCalls) this.withReply.add(update.name);
    if (this.trajectory.steps > update.steps) this.withStep.add(update.name);
  }

  /** The last turn, once the run has ended. */
  finish(): Turn | undefined {
    for (const id of this.open.keys()) this.answer(id, {});
    // The model may be in a child, or in an activity of an unknown shape.
    const turnNames = this.trajectory.modelCalls.length > 0 ? this.withReply : this.withStep;
    // A handler may only queue the message for the workflow's own loop.
    const asked = this.trajectory.lastSaid('user');
    return [...this.latest.values()].findLast(
      ({ name, args }) => turnNames.has(name) || (asked !== undefined && args[0] === asked),
    );
  }
}
