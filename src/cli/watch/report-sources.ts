import { register } from 'node:module';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { MessageChannel, receiveMessageOnPort } from 'node:worker_threads';
import { isProjectFile, noteSourceFile, observeFiles, onSourceFile } from '../../project-files/source-files';
import { report } from '../supervisor/child';

/**
 * Tells the supervisor of the user's files that this process reads or writes from now on. Modules that Node
 * loads by itself are known only afterwards, so it gives the function that catches up on them.
 */
export function reportSources(): () => void {
  const reported = new Set<string>();
  onSourceFile((path) => {
    if (reported.has(path) || !isProjectFile(path)) return;
    reported.add(path);
    report({ sourceFile: path });
  });
  observeFiles(({ path, isWrite }) => (isWrite ? report({ writtenFile: path }) : noteSourceFile(path)));

  const { port1: imports, port2: hooks } = new MessageChannel();
  register(pathToFileURL(resolve(__dirname, 'import-hooks.js')), { data: hooks, transferList: [hooks] });
  const loadedBefore = new Set(Object.keys(require.cache));

  return () => {
    for (let next = receiveMessageOnPort(imports); next !== undefined; next = receiveMessageOnPort(imports))
      noteSourceFile(next.message as string);
    for (const path of Object.keys(require.cache)) if (!loadedBefore.has(path)) noteSourceFile(path);
  };
}
