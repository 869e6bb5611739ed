// Sends a picture with each question, and scores the multiple-choice answer.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { choice, defineEvaluation, llm, type Model } from 'temporal-evals';

function askAbout(file: string) {
  const url = `data:image/png;base64,${readFileSync(join(__dirname, file), 'base64')}`;
  const content = [
    { type: 'text', text: 'Is this picture (A) wide, (B) tall or (C) square?' },
    { type: 'image_url', image_url: { url } },
  ];
  return [{ role: 'user', content }];
}

/** It reads the size from the PNG's header, so it needs no key. Replace it with openaiCompatible({ … }). */
const model: Model = {
  provider: 'scripted',
  model: 'ruler',
  generate({ messages }) {
    const png = Buffer.from(/base64,([^"]+)/.exec(JSON.stringify(messages))?.[1] ?? '', 'base64');
    const [width, height] = [png.readUInt32BE(16), png.readUInt32BE(20)];
    const text = `It is ${width} by ${height} pixels, so the answer is **${width > height ? 'A' : 'B'}**.`;
    return Promise.resolve({ text, finish: 'complete' });
  },
};

export default defineEvaluation({
  key: 'orientation',
  dataset: [
    { id: 'wide', input: askAbout('wide.png'), expectedOutput: 'A' },
    { id: 'tall', input: askAbout('tall.png'), expectedOutput: 'B' },
  ],
  task: llm({ model }),
  scorers: [choice()],
});
