import { existsSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { cacheFolder } from './cache-folder.js';
import { createDatabase, runSql } from './database.js';
import { startPostgres } from './postgres.js';
import { findProgram, runProgram } from './programs.js';

const NAME = 'postgresql-18-pgvector-0.8';
const PACKAGES = ['postgresql=18', 'pgvector=0.8'];
// Root has to run PostgreSQL as another user, who cannot enter root's home.
const PREFIX = process.getuid() === 0 ? join('/var/cache/sayso', NAME) : cacheFolder(NAME);
const COMPLETE = join(PREFIX, 'complete');

/** Gets conda-forge's PostgreSQL with pgvector, which Debian 12 lacks, unless PGVECTOR_URL names one. */
export async function installPgvector() {
  if (process.env.PGVECTOR_URL || existsSync(COMPLETE)) return;
  if (!findProgram('micromamba')) {
    throw new Error(
      'PostgreSQL with pgvector is missing. Put micromamba on PATH, which then fetches it, or set ' +
        "PGVECTOR_URL to a superuser's URL on your own server, with pgvector 0.8 or later.",
    );
  }
  console.error('Fetching PostgreSQL and pgvector with micromamba');
  // Filled in place, since its files name its path.
  await rm(PREFIX, { recursive: true, force: true });
  const from = ['--override-channels', '--channel', 'conda-forge'];
  await runProgram('micromamba', ['create', '--yes', '--quiet', '--prefix', PREFIX, ...from, ...PACKAGES]);
  await writeFile(COMPLETE, '');
}

/**
 * A new database with the extension `vector`, on the server in PGVECTOR_URL or else on one of its own.
 * @returns {Promise<{ url: string, stop(): Promise<void> }>}
 */
export async function startPgvector() {
  await installPgvector();
  const { url, stop, drop } = process.env.PGVECTOR_URL
    ? await createDatabase(process.env.PGVECTOR_URL).catch(unusable)
    : await startPostgres({ bin: join(PREFIX, 'bin'), fsync: false });
  const database = { url, stop: stop ?? drop };
  try {
    await runSql(url, 'create extension if not exists vector');
  } catch (error) {
    await database.stop();
    unusable(error);
  }
  return database;
}

function unusable(cause) {
  // The URL may hold a password, so only its variable is ever shown.
  const server = process.env.PGVECTOR_URL ? 'The server in PGVECTOR_URL' : 'PostgreSQL';
  throw new Error(`${server} cannot give a database with pgvector: ${cause.message}`, { cause });
}
