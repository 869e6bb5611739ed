// The rows and the model call that the bare loop and Braintrust share.
const { readFileSync } = require('node:fs');
const { request } = require('undici');

exports.rows = readFileSync('rows.jsonl', 'utf8').trim().split('\n').map(JSON.parse);

exports.ask = async (content) => {
  const { body } = await request(`${process.env.MODEL_URL}/chat/completions`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ model: process.env.MODEL, messages: [{ role: 'user', content }] }),
  });
  return (await body.json()).choices[0].message.content;
};
