import ipaddr from 'ipaddr.js';
import { z } from 'zod';
import { quote } from '#api';

/** The parser alone would also take `10.1`, and read `010.0.0.1` as octal. */
const spelling = z.union([z.ipv4(), z.ipv6()]);
const LONGEST_ADDRESS = 45;
const RANGE = /^([^/]+)\/(0|[1-9]\d{0,2})$/;
/** The bits of an IPv6 address that stand before the IPv4 address that it maps. */
const MAPPING_BITS = 96;

/** CEL's `ipaddress`. One such as `::ffff:10.0.0.1`, which a dual-stack socket reports, is its IPv4 address. */
export class IpAddress {
  readonly #address: ipaddr.IPv4 | ipaddr.IPv6;

  constructor(text: string) {
    if (text.length > LONGEST_ADDRESS || !spelling.safeParse(text).success)
      throw new Error(`${quote(text)} is not an IP address`);
    // The parser takes `::10.0.0.1` for a mapped address, which it is not.
    this.#address = ipaddr.process(text.replace(/^::(?=\d+\.)/, '0::'));
  }

  equals(other: IpAddress): boolean {
    return this.toString() === other.toString();
  }

  isIn(range: string): boolean {
    const [, start = '', length] = RANGE.exec(range) ?? [];
    const network = length === undefined ? undefined : new IpAddress(start).#address;
    const isMapped = network?.kind() === 'ipv4' && start.includes(':');
    const bits = Number(length) - (isMapped ? MAPPING_BITS : 0);
    if (!network || bits < 0 || bits > network.toByteArray().length * 8)
      throw new Error(`${quote(range)} is not an address range, such as 10.0.0.0/8`);
    return network.kind() === this.#address.kind() && this.#address.match(network, bits);
  }

  toString(): string {
    return this.#address.toString();
  }
}
