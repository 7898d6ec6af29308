import { policySchema } from '#core';
import { named } from '../http/components.js';

export const documentSchema = named('Policy', policySchema);
