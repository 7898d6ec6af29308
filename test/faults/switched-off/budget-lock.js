// Loaded with --import. A budget is counted and spent in one transaction, beside others that do the same.
import { SqlBudgets } from '../../../libs/store/dist/sql/budgets.js';

const { locking } = SqlBudgets.prototype;
SqlBudgets.prototype.locking = function (_accounts, work) {
  return locking.call(this, new Map(), work);
};
