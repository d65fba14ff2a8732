export const ExitCode = { holds: 0, fails: 1, cannotStart: 2, noAnswer: 3, interrupted: 130 } as const;

export type ExitCode = (typeof ExitCode)[keyof typeof ExitCode];
