// The recipes of docs/guides/frameworks.md, on the testing kit.
import { describe, expect, it } from '@jest/globals';
import { AIMessage } from '@langchain/core/messages';
import { tool as langChainTool } from '@langchain/core/tools';
import { Command, interrupt, MemorySaver, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { ToolNode } from '@langchain/langgraph/prebuilt';
import { forLangChain, forVercel, Harness } from '@sayso/client/agent';
import { createTestKit } from '@sayso/client/testing';
import { generateText, tool } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { z } from 'zod';

const schema = z.object({ to: z.string() });

async function setUp() {
  const kit = await createTestKit({
    policy: { roles: { member: { verbs: ['mail:send'] } }, approvals: [{ verbs: ['mail:send'] }] },
    events: [{ type: 'role.granted', data: { principal: 'ann', role: 'member', resource: 'mail' } }],
  });
  const harness = new Harness({ sayso: kit.sayso, actor: 'assistant' });
  const sent: string[] = [];
  const send = harness.tool({
    requires: () => ({ verb: 'mail:send', resource: 'mail' }),
    execute: ({ to }: z.infer<typeof schema>) => (sent.push(to), 'sent'),
  });
  return { kit, send, sent, run: harness.run({ principal: 'ann' }) };
}

const settling = (decision) => (kit, id) => kit.sayso.settleApproval(id, { decision });

describe.each([
  ['approves', settling('approve'), ['bob'], 'sent'],
  ['denies', settling('deny'), [], 'said no'],
  ['is not asked', () => undefined, [], 'must approve'],
  [
    'approves, two hours before',
    (kit, id) => settling('approve')(kit, id).then(() => kit.clock.advance(7_200_000)),
    [],
    'must approve',
  ],
])('when the person %s, and the framework resumes', (_, decide, recipients, told) => {
  it("the Vercel AI SDK's tool approval goes by Sayso", async () => {
    const { kit, run, send, sent } = await setUp();
    const tools = {
      send: tool({
        inputSchema: schema,
        needsApproval: async (args) => (await run.approvalFor(send, args)) !== undefined,
        execute: forVercel(send, run),
      }),
    };
    const modelOf = (content) =>
      new MockLanguageModelV3({
        doGenerate: {
          content,
          finishReason: { unified: 'stop', raw: undefined },
          usage: { inputTokens: {}, outputTokens: {} },
          warnings: [],
        } as never,
      });
    const call = { type: 'tool-call', toolCallId: 'call', toolName: 'send', input: '{"to":"bob"}' };
    const paused = await generateText({ model: modelOf([call]), tools, prompt: 'Mail Bob.' });
    const part = paused.content.find((each) => each.type === 'tool-approval-request');
    expect(sent).toEqual([]);
    await decide(kit, (await run.approvalFor(send, part.toolCall.input as never)).id);

    const model = modelOf([]);
    const stored = JSON.parse(JSON.stringify(paused.response.messages));
    const yes = { type: 'tool-approval-response', approvalId: part.approvalId, approved: true } as const;
    await generateText({
      model,
      tools,
      messages: [...stored, { role: 'tool', content: [yes] }],
    });
    expect(sent).toEqual(recipients);
    expect(JSON.stringify(model.doGenerateCalls[0].prompt.at(-1))).toContain(told);
  });

  it("LangGraph's interrupt goes by Sayso", async () => {
    const { kit, run, send, sent } = await setUp();
    const sending = langChainTool(
      async (args, config) => {
        const approval = await run.approvalFor(send, args);
        if (approval?.state === 'pending') interrupt({ approval: approval.id });
        return forLangChain(send, run)(args, config);
      },
      { name: 'send', schema },
    );
    const graph = new StateGraph(MessagesAnnotation)
      .addNode('tools', new ToolNode([sending]))
      .addEdge(START, 'tools')
      .compile({ checkpointer: new MemorySaver() });
    const thread = { configurable: { thread_id: run.id } };
    const call = new AIMessage({
      content: '',
      tool_calls: [{ id: 'call', name: 'send', args: { to: 'bob' } }],
    });
    const paused = await graph.invoke({ messages: [call] }, thread);
    expect(sent).toEqual([]);
    await decide(kit, paused['__interrupt__'][0].value.approval);

    const { messages } = await graph.invoke(new Command({ resume: true }), thread);
    expect(sent).toEqual(recipients);
    expect(messages.at(-1).content).toContain(told);
  });
});
