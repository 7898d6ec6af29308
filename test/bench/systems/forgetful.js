// Loaded into a node with `--import`. It then keeps only the policy and the keys: no setting is that small.
import { isPinned, Memory } from '../../../libs/cache/dist/memory.js';

const { set } = Memory.prototype;
Memory.prototype.set = function (key, ...rest) {
  if (isPinned(key)) set.call(this, key, ...rest);
};
