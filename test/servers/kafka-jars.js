import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cacheFolder, fillCacheFolder } from './cache-folder.js';
import { INSTALL_HINT, runProgram } from './programs.js';

const POM = fileURLToPath(new URL('kafka.pom.xml', import.meta.url));

/** Named after the pom's content, so that a changed pom never runs on old jars. */
function jarsFolder() {
  const digest = createHash('sha256').update(readFileSync(POM)).digest('hex').slice(0, 12);
  return cacheFolder(`kafka-${digest}`);
}

/** Whether Kafka's jars are in the user's cache. */
export function hasKafkaJars() {
  return existsSync(jarsFolder());
}

/** Fetches Kafka's jars with Maven. */
export function fetchKafkaJars() {
  return fillCacheFolder(jarsFolder(), (partial) => {
    const goal = ['dependency:copy-dependencies', `-DoutputDirectory=${partial}`];
    return runProgram('mvn', ['--batch-mode', '--quiet', '--file', POM, ...goal]);
  });
}

/** The arguments of `java` that run one of Kafka's main classes, tuned for a quick start on few cores. */
export function kafkaJavaArgs(mainClass, args) {
  if (!hasKafkaJars()) throw new Error(`Kafka is not installed. ${INSTALL_HINT}`);
  const tuning = ['-Xmx512m', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1', '-XX:-UsePerfData'];
  return [...tuning, '-cp', join(jarsFolder(), '*'), mainClass, ...args];
}
