// A process that opens the built store at each location that it is sent, and answers with what it finds.
import { SqlStore } from '#store';

process.on('message', async (location) => {
  try {
    const store = await SqlStore.open(location);
    const { head } = await store.newsSince(undefined);
    await store.close();
    process.send(head);
  } catch (error) {
    process.send({ failure: error.message });
  }
});
process.send('ready');
