import { stopServices, type KeptService } from "../services/kept.ts";

/** The services that the last worker left up: in watch mode, or because it crashed. */
export const left: { services: KeptService[] } = { services: [] };

/** For the end of a command. */
export function stopLeftServices(): Promise<void> {
  return stopServices(left.services.splice(0));
}
