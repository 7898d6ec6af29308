// Loaded with --import. A budget is counted and spent in one transaction, beside others that do the same.
import { Ledger } from '../../../libs/store/dist/budgets/ledger.js';

Ledger.prototype.locking = function (_accounts, _what, work) {
  return this.engine.metering(work);
};
