let listener = (message: string): void => process.emitWarning(message);

/** For data that loads, but perhaps not as its author meant. Outside a run, it is a warning of the process. */
export function warnOfData(message: string): void {
  listener(message);
}

export function onDataWarning(listen: (message: string) => void): void {
  listener = listen;
}
