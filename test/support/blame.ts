import { blameFor } from "../../src/scoring/blame.ts";

/** The fault that `work` rejects with, and whom an attempt would blame for meeting it in `phase`. */
export async function blamed(work, phase) {
  const fault = await work.then(
    () => Promise.reject(new Error("expected a fault")),
    (error) => error,
  );
  return { ...fault, message: fault.message, blame: blameFor({ ...fault, phase }) };
}
