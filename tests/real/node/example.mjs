// A made-up task of a realistic size.

export const before = `export async function upload(file, transport) {
  const response = await transport.put(file.path, file.bytes);
  if (!response.ok) throw new Error("upload failed: " + response.status);
  return response.etag;
}
`;

export const after = `import { withRetry } from "./retry.js";

export async function upload(file, transport) {
  const response = await withRetry(() => transport.put(file.path, file.bytes));
  if (!response.ok) throw new Error("upload failed for good: " + response.status);
  return response.etag;
}
`;

export const retry = `const ATTEMPTS = 5;
const isTransient = (status) => status === 429 || status >= 500;

// 일시적인 오류만 다시 시도한다.
export async function withRetry(send, sleep = defaultSleep) {
  for (let attempt = 1; ; attempt++) {
    const response = await send();
    if (attempt === ATTEMPTS || !isTransient(response.status)) return response;
    await sleep(Math.random() * 500 * 2 ** attempt);
  }
}
`;

export const brief =
  "Uploads fail on flaky Wi-Fi and the photo is silently skipped. Retry them.\n\n지하철에서 업로드가 자주 끊깁니다. 실패한 사진이 사라지지 않게 해 주세요.";

export const design = (attempts) => ({
  requirements: `A failed upload is retried up to ${attempts} times in all, with a growing pause between attempts.

| Failure | Retried | Why |
|---|---|---|
| Network error, time-out | yes | The next attempt may find a better connection |
| \`429\`, \`5xx\` | yes | The server asks for patience |
| Any other \`4xx\` | no | The same request would fail the same way |

- A photo that fails for good **stays in the queue**, marked as failed.
- 사용자가 동기화를 취소하면 대기 중인 재시도도 즉시 멈춘다.

## Out of scope
Resuming a partial upload, and retries across a restart of the app.`,
  architecture: `One new function, \`withRetry\`, wraps the single call to \`transport.put\`. The queue does not change.

\`\`\`js
withRetry(send: () => Promise<Response>, sleep?): Promise<Response>
\`\`\`

The pause is drawn at random below 500 ms × 2ⁿ, so that phones which lost the same cell tower do not return together.

## Rejected
1. **Retrying in the queue.** It would reorder photos, and albums depend on their order.
2. **A retry library.** It is 40 KB for ten lines.`,
  implementation_plan:
    "1. Add `src/retry.js`.\n   - Take `sleep` as an argument, for the tests.\n2. Wrap the call in `src/upload.js`.\n3. Name the last status in the error.",
  test_plan:
    "- [ ] A transport that fails twice, then succeeds\n- [ ] A `403` is sent once\n- [ ] Cancelling during a pause sends nothing more",
  risks:
    "> `PUT` to the same path is idempotent, so a lost response cannot duplicate a photo.\n\nA long outage now holds the queue for up to 15 seconds a photo.",
  acceptance_criteria: [
    {
      id: "AC1",
      text: `A transient failure is tried ${attempts} times in all.`,
      check: "grep -n 'ATTEMPTS = 5' src/retry.js",
    },
    { id: "AC2", text: "`upload` goes through `withRetry`.", check: "grep -c withRetry src/upload.js" },
    { id: "AC3", text: "오류 메시지만 보고도 최종 실패임을 알 수 있다." },
  ],
  repository_facts: [{ path: "src/upload.js", line: 2, fact: "This is the only call to `transport.put`." }],
  planned_files: ["src/**"],
});

export const review = `No finding blocks. I checked the cited line, and that \`transport.put\` has no other caller.

1. **Minor:** a \`Retry-After\` header is ignored. The random pause is usually longer, so this can wait.
2. **Minor:** AC2 counts a name; the test plan covers the behaviour.`;

export const hostile = `<script>alert("script")</script>

<img src=x onerror="alert('img')"> [link](javascript:alert('link')) ![remote](http://192.0.2.1/pixel.png) \u001b[31mred &#27;[2J`;
