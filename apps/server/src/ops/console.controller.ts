import { Controller, Get, Param, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { quote, SaysoError } from '#api';
import { Requires } from '../transport/common/access.guard.js';
import { type Asset, readAssets } from './console-assets.js';

const HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    // With no policy to make a trusted type, the browser refuses to parse any string as markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ].join('; '),
  'cross-origin-opener-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-cache',
};

/** The console's files hold no data, so they need no key. They are no part of the API, nor of its document. */
@Controller('console')
export class ConsoleController {
  private assets: Map<string, Asset> | undefined;

  @Get()
  @Requires('nothing')
  getPage(@Res() reply: FastifyReply): Promise<void> {
    return this.send('index.html', reply);
  }

  @Get('*')
  @Requires('nothing')
  async getAsset(@Param('*') path: string, @Res() reply: FastifyReply): Promise<void> {
    // The page's URLs are relative, so that it works behind a path prefix, and so it has one address.
    if (path === '' || path === 'index.html') await reply.redirect('../console', 308);
    else await this.send(path, reply);
  }

  private async send(path: string, reply: FastifyReply): Promise<void> {
    const asset = (this.assets ??= await readAssets()).get(path);
    if (!asset) throw new SaysoError('not_found', `the console has no file ${quote(path)}`);
    reply.headers({ ...HEADERS, etag: asset.etag });
    if (reply.request.headers['if-none-match'] === asset.etag) await reply.status(304).send();
    else await reply.type(asset.mediaType).send(asset.text);
  }
}
