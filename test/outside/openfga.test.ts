import { expect, it } from '@jest/globals';
import { runSayso } from '../../apps/cli/test/cli.js';
import { outsideFiles } from './data.js';

it("passes every test of OpenFGA's sample stores", async () => {
  const files = outsideFiles('openfga-stores').filter((path) => path.endsWith('.fga.yaml'));
  expect(files).toHaveLength(32);
  const { code, stdout, stderr } = await runSayso(['test', '--json', ...files]);
  expect(stderr).toBe('');
  const tests = JSON.parse(stdout).files.flatMap((report) => report.tests);
  expect(tests.flatMap(({ failures }) => failures)).toEqual([]);
  expect([code, tests.length, tests.reduce((sum, { checks }) => sum + checks, 0)]).toEqual([0, 102, 363]);
});
