// The reply of try/simulation. Simulation.java explains the fields.

export interface Simulation {
  period: number;
  arrivals: number[];
  outage: { from: number; to: number } | null;
  lanes: Lane[];
}

export interface Lane {
  algorithm: string;
  rule: Record<string, string>;
  steps: Step[];
  burstLeftOut: boolean;
}

export interface Step {
  allowed: boolean;
  outcome: string;
  delay: number;
  remaining: number | null;
  retryAfterSeconds: number;
  degraded: boolean;
  busiest: { from: number; allowed: number };
}
