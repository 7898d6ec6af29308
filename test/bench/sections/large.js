export async function large() {
  throw new Error('Not written yet.');
}
