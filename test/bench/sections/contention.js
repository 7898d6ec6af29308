export async function contention() {
  throw new Error('Not written yet.');
}
