// Measures every speed that Sayso aims for. Run it on an idle Linux machine; `--help` has the options.
import { availableParallelism, cpus } from 'node:os';
import { readOptions } from './options.js';
import { markdownOf, progress } from './report.js';
import { saveResult } from './results.js';
import { abort } from './sections/abort.js';
import { Stage } from './stage.js';

const SECTIONS = { abort };

const options = readOptions({ sections: Object.keys(SECTIONS) });
const machine = `Node.js ${process.versions.node}, ${availableParallelism()} cores of ${cpus()[0].model}`;
console.log(`${machine}${options.quick ? '. This is a quick run: its figures mean nothing.' : ''}\n`);

const stage = new Stage(options);
const targets = [];
try {
  for (const name of Object.keys(SECTIONS).filter((each) => options.only.includes(each))) {
    progress(`Section ${name}`);
    const report = await SECTIONS[name](stage);
    console.log(markdownOf(report));
    await saveResult(options, name, { time: new Date(), machine, options, ...report });
    targets.push(...report.targets);
  }
} finally {
  await stage.close();
}

const rows = targets.map(({ name, aim, figure, verdict }) => [name, aim, figure, verdict]);
console.log(markdownOf({ title: 'Targets', table: [['Target', 'Aim', 'Measured', 'Verdict'], ...rows] }));
