import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { cacheFolder, fillCacheFolder } from './cache-folder.js';
import { INSTALL_HINT, runProgram } from './programs.js';

const VERSION = '26.7.3';
const folder = () => cacheFolder(`keycloak-${VERSION}`);

/** Whether Keycloak is in the user's cache. */
export function hasKeycloakJars() {
  return existsSync(folder());
}

/** Fetches Keycloak's distribution with Maven, and unpacks it. */
export function fetchKeycloakJars() {
  return fillCacheFolder(folder(), async (partial) => {
    const artifact = `org.keycloak:keycloak-quarkus-dist:${VERSION}:tar.gz`;
    const goal = ['dependency:copy', `-Dartifact=${artifact}`, `-DoutputDirectory=${partial}`];
    const env = { ...process.env, MAVEN_OPTS: `-XX:TieredStopAtLevel=1 ${process.env.MAVEN_OPTS ?? ''}` };
    await runProgram('mvn', ['--batch-mode', '--quiet', ...goal], { cwd: partial, env });
    const archive = join(partial, `keycloak-quarkus-dist-${VERSION}.tar.gz`);
    await runProgram('tar', ['-xzf', archive, '--strip-components=1', '-C', partial]);
    await rm(archive);
  });
}

/**
 * The arguments of `java` that run Keycloak with its data in `home`, tuned for a quick start on few cores.
 * They stand in for `kc.sh`, which would first build the server again, and write into the shared cache.
 */
export function keycloakJavaArgs(home, args) {
  if (!hasKeycloakJars()) throw new Error(`Keycloak is not installed. ${INSTALL_HINT}`);
  return [
    ...['-Xms384m', '-Xmx512m', '-XX:MetaspaceSize=256m', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1'],
    ...['-XX:-UsePerfData', '-XX:+UnlockDiagnosticVMOptions', '-XX:-BytecodeVerificationRemote'],
    '-Dkc.config.built=true',
    `-Dkc.home.dir=${home}`,
    `-Djava.io.tmpdir=${home}`,
    '-Djava.util.logging.manager=org.jboss.logmanager.LogManager',
    '-Djava.util.concurrent.ForkJoinPool.common.threadFactory=io.quarkus.bootstrap.forkjoin.QuarkusForkJoinWorkerThreadFactory',
    ...['-jar', join(folder(), 'lib', 'quarkus-run.jar'), ...args],
  ];
}
