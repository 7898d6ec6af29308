/** The key lives in this tab's session storage: it survives a reload, and goes when the tab does. */
const ITEM = 'sayso.key';

export type Session = 'open' | 'closed' | 'revoked';

let listener: ((session: Session) => void) | undefined;

export const currentKey = (): string | null => sessionStorage.getItem(ITEM);

export function onSessionChange(listen: (session: Session) => void): void {
  listener = listen;
}

export function openSession(key: string): void {
  sessionStorage.setItem(ITEM, key);
  listener?.('open');
}

export function closeSession(how: Exclude<Session, 'open'>): void {
  sessionStorage.removeItem(ITEM);
  listener?.(how);
}
