import { type SelectQueryBuilder, sql } from 'kysely';
import type {
  Accounts,
  AccountState,
  Approval,
  BudgetReader,
  BudgetStore,
  BudgetWriter,
  CallRequest,
  Locked,
  OpenCall,
  RefusedUse,
  Spend,
} from '#engine';
import { type Dialect, givenKeys } from './dialects/dialect.js';
import type { Database, Tables } from './dialects/tables.js';

const PRUNED_AT_A_TIME = 2000;

type StateRow = Omit<AccountState, 'approvals'> & { id: string; approvals: string | null };

export class SqlBudgets implements BudgetStore {
  readonly reader: BudgetReader;

  constructor(private readonly dialect: Dialect) {
    this.reader = new BudgetTables(dialect, dialect.reader);
  }

  locking<Result>(accounts: Locked, work: (writer: BudgetWriter) => Promise<Result>): Promise<Result> {
    const { dialect } = this;
    const given = dialect.given(
      { id: 'text', principal: 'text', actor: 'text', verb: 'text' },
      Array.from(accounts, ([id, { principal, actor, verb }]) => [id, principal, actor, verb]),
    );
    return dialect.writingBeside(async (database) => {
      // Writing a row locks it. In order of id, two batches cannot wait for each other.
      await sql`
        insert into budget_accounts (id, principal, actor, verb, approvals, touched_at)
        select id, principal, actor, verb, '[]', ${dialect.now()} from ${given} where true order by id
        on conflict (id) do update set touched_at = excluded.touched_at
      `.execute(database);
      return work(new BudgetTables(dialect, database));
    });
  }

  prune(ageMs: number): Promise<boolean> {
    return this.dialect.writingBeside(async (database) => {
      let most = 0;
      for (const [table, time] of [
        ['budget_spends', 'spent_at'],
        ['budget_accounts', 'touched_at'],
        ['call_requests', 'expiresAt'],
      ] as const) {
        const isOld = sql`${sql.id(time)} < ${this.dialect.now()} - ${ageMs}`;
        // Said twice, so that an account that is touched meanwhile stays.
        const { numAffectedRows } = await sql`
          delete from ${sql.table(table)}
          where ${isOld} and id in (select id from ${sql.table(table)} where ${isOld} limit ${PRUNED_AT_A_TIME})
        `.execute(database);
        most = Math.max(most, Number(numAffectedRows));
      }
      return most === PRUNED_AT_A_TIME;
    });
  }
}

class BudgetTables implements BudgetWriter {
  constructor(
    private readonly dialect: Dialect,
    private readonly database: Database,
  ) {}

  async statesOf(accounts: Accounts): Promise<Map<string, AccountState>> {
    const now = this.dialect.now();
    const given = this.dialect.given(
      { id: 'text', window_ms: 'bigint' },
      Array.from(accounts, ([id, { budget }]) => [id, budget.windowMs]),
    );
    const { rows } = await sql<StateRow>`
      select given.id, ${now} as now,
        (select count(*) from budget_spends
         where account = given.id and approved = 0 and spent_at > ${now} - given.window_ms) as used,
        (select approvals from budget_accounts where id = given.id) as approvals,
        (select refused_at from budget_accounts where id = given.id) as "refusedAt"
      from ${given}
    `.execute(this.database);
    return new Map(
      rows.map(({ id, ...row }) => [
        id,
        { ...row, approvals: JSON.parse(row.approvals ?? '[]') as Approval[] },
      ]),
    );
  }

  async spentAmong(ids: readonly string[]): Promise<string[]> {
    const { dialect } = this;
    const { rows } = await sql<{ id: string }>`
      select found.id from ${givenKeys(dialect, ids)} ${dialect.lookUp('budget_spends', sql`found.id = given.key`)}
    `.execute(this.database);
    return rows.map(({ id }) => id);
  }

  async spendsUnder(prefix: string, windowMs: number): Promise<string[]> {
    const { rows } = await sql<{ id: string }>`
      select id from budget_spends
      where id > ${prefix} and id < ${`${prefix}~`} and spent_at > ${this.dialect.now()} - ${windowMs}
    `.execute(this.database);
    return rows.map(({ id }) => id);
  }

  openCalls(accounts: readonly string[]): Promise<OpenCall[]> {
    return this.unexpired()
      .select(['id', 'account', 'digest', 'state'])
      .where('account', 'in', accounts)
      .where('state', '<>', 'used')
      .orderBy('requestedAt')
      .execute();
  }

  call(id: string): ReturnType<BudgetReader['call']> {
    return this.database
      .selectFrom('call_requests')
      .selectAll()
      .select(this.dialect.now().as('now'))
      .where('id', '=', id)
      .executeTakeFirst();
  }

  pendingCalls(limit: number, principal: string | undefined): Promise<CallRequest[]> {
    return this.unexpired()
      .selectAll()
      .where('state', '=', sql.lit('pending'))
      .$if(principal !== undefined, (query) => query.where('principal', '=', String(principal)))
      .orderBy('expiresAt', 'desc')
      .limit(limit)
      .execute();
  }

  refusals(limit: number, principal: string | undefined): ReturnType<BudgetReader['refusals']> {
    return this.database
      .selectFrom('budget_accounts')
      .select(['principal', 'actor', 'verb', 'resource', 'run', 'wanted', 'refused_at as refusedAt'])
      .where('refused_at', 'is not', null)
      .$if(principal !== undefined, (query) => query.where('principal', '=', String(principal)))
      .orderBy('refused_at', 'desc')
      .limit(limit)
      .$narrowType<{ refusedAt: number; wanted: number }>()
      .execute();
  }

  async add(spends: readonly Spend[]): Promise<void> {
    const given = this.dialect.given(
      { id: 'text', account: 'text', approved: 'bigint', spent_at: 'bigint' },
      spends.map(({ id, account, approved, at }) => [id, account, Number(approved), at]),
    );
    await sql`insert into budget_spends (id, account, approved, spent_at) select * from ${given}`.execute(
      this.database,
    );
  }

  async replace(from: string, id: string, at: number): Promise<void> {
    await sql`update budget_spends set id = ${id}, spent_at = ${at} where id = ${from}`.execute(
      this.database,
    );
  }

  setApprovals(account: string, approvals: readonly Approval[]): Promise<void> {
    return this.update(account, { approvals: JSON.stringify(approvals), refused_at: null });
  }

  setRefusal(account: string, { refusedAt, ...refusal }: RefusedUse): Promise<void> {
    return this.update(account, { ...refusal, refused_at: refusedAt });
  }

  async addCalls(requests: readonly CallRequest[]): Promise<void> {
    await this.database.insertInto('call_requests').values(requests).execute();
  }

  async updateCall(id: string, change: Partial<CallRequest>): Promise<void> {
    await this.database.updateTable('call_requests').set(change).where('id', '=', id).execute();
  }

  async deleteCalls(ids: readonly string[]): Promise<void> {
    await this.database.deleteFrom('call_requests').where('id', 'in', ids).execute();
  }

  private unexpired(): SelectQueryBuilder<Tables, 'call_requests', object> {
    return this.database.selectFrom('call_requests').where('expiresAt', '>', this.dialect.now());
  }

  private async update(account: string, columns: Partial<Tables['budget_accounts']>): Promise<void> {
    await this.database.updateTable('budget_accounts').set(columns).where('id', '=', account).execute();
  }
}
