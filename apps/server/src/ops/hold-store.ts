import { existsSync } from 'node:fs';
import { BY_OPERATOR, recordLoss } from '#engine';
import { type Flags, labelOf, readSettings } from '#settings';
import { SqlStore } from '#store';

/** Holds a store that no node need be running on, until an operator accepts its loss. */
export async function holdStore(
  flags: Flags,
  environment = process.env,
): Promise<{ store: string; revision: string }> {
  const { databaseUrl, dataDir } = readSettings(flags, environment);
  if (!databaseUrl && !existsSync(dataDir))
    throw new Error(
      `there is no store in ${dataDir}; set ${labelOf('dataDir')} or ${labelOf('databaseUrl')}`,
    );
  const store = await SqlStore.open(databaseUrl ? { databaseUrl } : { dataDir });
  try {
    const { revision } = await store.write((transaction) => {
      recordLoss(transaction, { unwitnessed: BY_OPERATOR });
      return Promise.resolve();
    });
    return { store: store.kind, revision: String(revision) };
  } finally {
    await store.close();
  }
}
