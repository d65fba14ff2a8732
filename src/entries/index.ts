export { ExperimentFatalError } from "../core/errors.ts";
export { stripComments } from "../core/text.ts";
