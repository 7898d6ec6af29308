export async function snapshots() {
  throw new Error('Not written yet.');
}
