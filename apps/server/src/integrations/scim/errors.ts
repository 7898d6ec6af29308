import { SaysoError } from '#api';

type ScimType =
  | 'invalidFilter'
  | 'invalidPath'
  | 'invalidSyntax'
  | 'invalidValue'
  | 'mutability'
  | 'noTarget'
  | 'uniqueness';

/** A refusal that SCIM has a word for. */
export class ScimError extends SaysoError {
  constructor(
    readonly scimType: ScimType,
    message: string,
  ) {
    super('invalid_request', message);
  }

  get status(): number {
    return this.scimType === 'uniqueness' ? 409 : 400;
  }
}
