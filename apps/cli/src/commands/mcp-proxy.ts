import { type Command, InvalidArgumentError } from 'commander';
import { SETTINGS } from '#settings/table';
import { messageOf } from '../exit.js';
import type { ProxyFlags } from '../mcp-proxy/proxy.js';
import { remoteCommand } from '../remote-command.js';

export function addMcpProxy(program: Command): void {
  remoteCommand(program, 'mcp-proxy <file>', {
    summary: 'check each call in front of an MCP server that knows nothing of your users',
    examples: ['mcp-proxy files.yaml --port 7720'],
  })
    .option('--host <address>', 'the address to listen on', '127.0.0.1')
    .option('--port <port>', 'the port to listen on; 0 takes a free one', port, 7720)
    .action(async (file: string, flags: ProxyFlags) => {
      // Loaded only here, so that the other commands start without the MCP SDK.
      await (await import('../mcp-proxy/proxy.js')).runProxy(file, flags);
    });
}

function port(text: string): number {
  try {
    return SETTINGS.httpPort.parse(text);
  } catch (error) {
    throw new InvalidArgumentError(`It ${messageOf(error)}.`);
  }
}
