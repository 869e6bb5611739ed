import type { Interval } from '../stats/interval';

/** How a scorer did on a number of distinct scored traces. */
export interface PassRate {
  passRate: number;
  ci95: Interval;
  traces: number;
  /** Set when those are whole sessions. */
  sessions?: true;
  /** The label that most of the failures have. */
  commonest?: { label: string; count: number };
}

export interface Breach extends PassRate {
  type: 'evals.breached';
  scorer: string;
  minPassRate: number;
  /** What the rate has moved from, if that is known. */
  before?: PassRate;
  /** The worst that it was earlier in this breach. */
  lowest?: PassRate;
}

export interface Failing {
  type: 'evals.failing';
  /** With none of a row's text. */
  cause: string;
  /** Set once a window that had traces has failed: the scorers that were failing. An empty window tests none. */
  unproven?: string[];
}

export interface Silence {
  type: 'evals.silent';
  quietMs: number;
  /** Set when the monitor scores sessions. */
  sessions?: true;
}

/** Something that is wrong with a monitor. */
export type WindowAlert = Breach | Failing | Silence;

/** Something that is wrong with a scheduled evaluation. */
export interface RunAlert {
  type: 'evals.regressed' | 'evals.breached' | 'evals.failing';
  scorer?: string;
  /** Set when it is the baseline that fails, and not the run. */
  isOfBaseline?: true;
  /** How it stands, with none of a row's text. */
  text: string;
  figures?: Record<string, string | number | null>;
}

export type Alert = WindowAlert | RunAlert;

export const isRunAlert = <Some extends Alert>(alert: Some): alert is Extract<Some, RunAlert> => 'text' in alert;

/** An alert that has begun or ended. */
export interface AlertEvent {
  /** The same on every attempt to send it. */
  id: string;
  /** A sample is what `monitor test` sends. */
  change: 'raised' | 'recovered' | 'sample';
  /** With the figures of the run that made the change. */
  alert: Alert;
  key: string;
  runId: string;
  /** An ISO time. */
  timestamp: string;
}

export type AlertChange = Pick<AlertEvent, 'change' | 'alert'>;

/** Why a destination did not take what it was sent. */
export interface PublishFailure {
  /** What people called the destination then. Version 0.2 has it as the key of the record. */
  name?: string;
  /** As in `HTTP 503`. It holds no part of the destination's address. */
  cause: string;
  /** Whether it is on the retry allow-list. */
  retryable: boolean;
}

/** What a schedule's runs have shown so far. It needs none of them, which may be deleted. */
export interface AlertState {
  /** The end of the latest window that was taken into account, in epoch milliseconds. */
  windowEnd?: number;
  /** For an evaluation, when the latest such run began. */
  lastRunAt?: number;
  /** The id of the run that an evaluation's scheduled runs are compared with, unless its schedule names one. */
  baseline?: string;
  /** Each with its latest figures, and the time of the window or run that raised it. */
  active: ((WindowAlert & { since: number }) | (RunAlert & { since: number }))[];
  /** How much trace time has been found empty since the last trace. */
  quietMs: number;
}

export const NO_ALERTS: AlertState = { active: [], quietMs: 0 };
