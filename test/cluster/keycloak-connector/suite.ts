import { describe } from '@jest/globals';
import { describeFollowing } from './following.js';
import { describeHealing } from './healing.js';
import { describeMishaps } from './mishaps.js';
import { useScene } from './scene.js';

/** `sayso connect keycloak`, between real Keycloak, Kafka and two nodes. */
export function describeKeycloakConnector(realmOf) {
  describe('the Keycloak connector', () => {
    const scene = useScene(realmOf);
    describeMishaps(scene);
    describeHealing(scene);
    describeFollowing(scene);
  });
}
