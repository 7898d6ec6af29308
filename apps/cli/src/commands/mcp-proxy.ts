import { type Command, InvalidArgumentError } from 'commander';
import { messageOf } from '#api/errors';
import type { ProxyFlags } from '#mcp-proxy';
import { SETTINGS } from '#settings/table';
import { clientOf, type ConnectionFlags } from '../connection.js';
import { remoteCommand } from '../remote-command.js';

export function addMcpProxy(program: Command): void {
  remoteCommand(program, 'mcp-proxy <file>', {
    summary: 'check each call in front of an MCP server that knows nothing of your users',
    examples: ['mcp-proxy files.yaml --port 7720'],
  })
    .option('--host <address>', 'the address to listen on', '127.0.0.1')
    .option('--port <port>', 'the port to listen on; 0 takes a free one', port, 7720)
    .action(async (file: string, flags: ProxyFlags & ConnectionFlags) => {
      // Loaded only here, so that the other commands start without the MCP SDK.
      const { runProxy } = await import('#mcp-proxy');
      await runProxy(file, flags, () => clientOf(flags));
    });
}

function port(text: string): number {
  try {
    return SETTINGS.httpPort.parse(text);
  } catch (error) {
    throw new InvalidArgumentError(`It ${messageOf(error)}.`);
  }
}
