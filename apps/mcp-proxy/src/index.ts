export { type ProxyFlags, runProxy } from './proxy.js';
