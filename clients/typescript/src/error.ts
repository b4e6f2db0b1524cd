/** The daemon could not be reached, or did not answer. */
export class MemmountError extends Error {
  override name = "MemmountError";
}
