/** The editor's window in a real browser, driven as a person would. */

import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

const HANG = 60_000;

export function launch() {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  return chromium.launch({ executablePath });
}

export async function until(what, condition) {
  const deadline = Date.now() + HANG;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`timed out waiting until ${what}`);
    await sleep(50);
  }
}

export class Window {
  static async open(browser, editor, query) {
    const page = await browser.newPage({ viewport: { width: 1200, height: 760 } });
    page.setDefaultTimeout(HANG);
    await page.route(
      (url) => url.hostname !== "127.0.0.1",
      (route) => route.abort(),
    );
    await page.goto(`${editor.url}?${query}`);
    return Object.assign(new Window(), { page });
  }

  async showSideBar() {
    await this.page.locator('.activitybar [aria-label^="memmount"]').first().click();
  }

  pane(title) {
    return this.page.locator(".sidebar .pane", {
      has: this.page.locator(".pane-header", { hasText: title }),
    });
  }

  row(title, text) {
    return this.pane(title).locator(".monaco-list-row", { hasText: text }).first();
  }

  /** Clicks the button that a row shows under the pointer. */
  async act(row, label) {
    await row.hover();
    await row.locator(`.action-label[aria-label="${label}"]`).click();
  }

  async menu(row, label) {
    await row.click({ button: "right" });
    const item = this.page.locator(".monaco-menu .action-label", { hasText: label });
    await item.hover();
    await this.page.keyboard.press("Enter");
  }

  async command(title) {
    const input = this.page.locator(".quick-input-box input");
    // A view that takes the focus meanwhile closes the palette.
    await until("the palette is open", async () => {
      await this.page.keyboard.press("F1");
      return input.fill(`>${title}`, { timeout: 3000 }).then(
        () => true,
        () => false,
      );
    });
    await this.choose(title);
  }

  async choose(text) {
    await this.page
      .locator(".quick-input-list .monaco-list-row", { hasText: text })
      .first()
      .click();
  }

  /** Answers the question that has this title. */
  async answer(title, text) {
    await this.page.locator(".quick-input-title", { hasText: title }).waitFor();
    await this.page.locator(".quick-input-box input").fill(text);
    await this.page.keyboard.press("Enter");
  }

  button(name) {
    return this.page.getByRole("button", { name, exact: true });
  }

  toast(text) {
    return this.page.locator(".notification-list-item", { hasText: text }).first();
  }

  /** The text of each row that a view shows. */
  rows(title) {
    return this.pane(title).locator(".monaco-list-row").allInnerTexts();
  }

  /** Types at the end of the line that has `text`. */
  async typeAfter(text, typed) {
    await this.line(text).click({ position: { x: 5, y: 5 } });
    await this.page.keyboard.press("End");
    await this.page.keyboard.type(typed);
  }

  line(text) {
    return this.page.locator(".editor-instance .view-line", { hasText: text }).first();
  }
}
