// Scores whole chats from their traces, with the judge of chat.eval.ts. To try it, in two terminals:
//   npx temporal-evals dev examples/support-agent/chat.monitor.ts
//   npx jiti examples/support-agent/send-chats.ts
import { defineMonitor, toolCalls } from 'temporal-evals';
import { remembers } from './judge';

export default defineMonitor({
  key: 'support-chat-live',
  every: '10s',
  lag: '2s',
  // People take longer to reply than this script does. For them, try '30m'.
  sessions: { idle: '3s' },
  scorers: [remembers, toolCalls()],
});
