/* Starts `cubelens label`, and drives its page in headless Chromium over the DevTools protocol. */
import {spawn} from 'child_process';
import {once} from 'events';
import {mkdtempSync, rmSync, writeFileSync} from 'fs';
import {tmpdir} from 'os';
import {join} from 'path';

const PATIENCE_MS = 120000;
const children = [], folders = [];

/** Chromium's helper processes may still write for a moment. Node's own retries do not look for their new files. */
function remove(folder, tries = 10) {
    try {
        rmSync(folder, {recursive: true, force: true, maxRetries: 1, retryDelay: 200});
    } catch (error) {
        if (tries === 1) throw error;
        remove(folder, tries - 1);
    }
}

process.on('exit', () => {
    for (const child of children) child.kill('SIGKILL');
    for (const folder of folders) remove(folder);
});

for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

export const sleep = ms => new Promise(resolve => setTimeout(resolve, ms));

/** A folder that is removed at the end. */
export function scratchFolder() {
    folders.push(mkdtempSync(join(tmpdir(), 'cubelens-')));
    return folders[folders.length - 1];
}

export async function until(condition, what = String(condition)) {
    for (const end = Date.now() + PATIENCE_MS; Date.now() < end; await sleep(20))
        if (await condition()) return;
    throw new Error(`it never came true that ${what}`);
}

export async function startEditor(tool, folder, ...args) {
    const child = spawn(tool, ['label', ...args, '--no-browser', '--quiet'],
                        {cwd: folder, env: {...process.env, TMPDIR: scratchFolder()}, stdio: ['ignore', 'pipe', 'inherit']});
    children.push(child);
    const ended = once(child, 'exit');
    const [text] = await Promise.race([once(child.stdout, 'data'), ended.then(() => ['the tool has ended'])]);
    const address = String(text).split('\n')[0];
    if (!address.startsWith('http://127.0.0.1:')) throw new Error(address);
    const stop = signal => child.kill(signal) && ended;
    return {address, pid: child.pid, stop};
}

class Page {
    constructor(send) {
        this.send = send;
    }

    /** Runs a function in the page. */
    async run(code, ...args) {
        const expression = `(${code})(...${JSON.stringify(args)})`;
        const {result, exceptionDetails} = await this.send('Runtime.evaluate', {expression, awaitPromise: true, returnByValue: true});
        if (exceptionDetails) throw new Error(result.description);
        return result.value;
    }

    until(code, ...args) {
        return until(() => this.run(code, ...args).catch(() => false), `${code} with ${args}`);
    }

    text(selector) {
        return this.run(s => document.querySelector(s).textContent, selector);
    }

    waitForText(selector, words) {
        return this.until((s, w) => document.querySelector(s).textContent.includes(w), selector, words);
    }

    waitForPicture() {
        return this.until(() => document.getElementById('scene').dataset.picture === 'true');
    }

    /** The number of the model whose map is drawn. */
    model() {
        return this.run(() => Number(document.getElementById('scene').dataset.model || 0));
    }

    async go(address) {
        await this.run(url => {
            window.isOld = true;
            location.assign(url);
        }, address);
        await this.until(() => !window.isOld && document.readyState === 'complete');
    }

    mouse(type, {x, y}) {
        const buttons = Number(type !== 'Released');
        return this.send('Input.dispatchMouseEvent', {type: `mouse${type}`, x, y, button: 'left', buttons, clickCount: 1});
    }

    async drag(points) {
        await this.mouse('Pressed', points[0]);
        for (const point of points.slice(1)) await this.mouse('Moved', point);
        await this.mouse('Released', points[points.length - 1]);
    }

    async click(selector) {
        await this.until(s => document.querySelector(s).offsetWidth && !document.querySelector(s).disabled, selector);
        const box = await this.run(s => document.querySelector(s).getBoundingClientRect().toJSON(), selector);
        await this.drag([{x: box.x + box.width / 2, y: box.y + box.height / 2}]);
    }

    /** Where the middles of the cube's pixels, each [row, col], lie in the window. */
    place(...pixels) {
        return this.run(`async all => {
            const {toScreen} = await import('./camera.js'), box = document.getElementById('stage').getBoundingClientRect();
            return all.map(([row, col]) => toScreen({x: col + 0.5, y: row + 0.5})).map(({x, y}) => ({x: x + box.x, y: y + box.y}));
        }`, pixels);
    }

    async paint(...pixels) {
        await this.drag(await this.place(...pixels));
    }

    async press(key, hasControl = false) {
        const enter = key === 'Enter' ? {text: '\r', windowsVirtualKeyCode: 13} : {};
        await this.send('Input.dispatchKeyEvent', {type: 'keyDown', key, modifiers: hasControl ? 2 : 0, ...enter});
        await this.send('Input.dispatchKeyEvent', {type: 'keyUp', key});
    }

    async type(text) {
        await this.send('Input.insertText', {text});
        await this.press('Enter');
    }

    async addClass(name) {
        await this.click('#new-name');
        await this.type(name);
    }

    async screenshot(path) {
        writeFileSync(path, (await this.send('Page.captureScreenshot')).data, 'base64');
    }
}

/** Returns a page of 1366 x 768. Its `errors` lists the exceptions that its scripts have not caught. */
export async function startBrowser() {
    /* Chromium's sandbox does not run as root or in most containers. No name resolves, so it stays on this machine. */
    const child = spawn('chromium', ['--headless', '--no-sandbox', '--disable-gpu', '--remote-debugging-pipe', '--no-proxy-server',
                                     '--disable-background-networking', '--disable-component-update', '--no-first-run',
                                     '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1', `--user-data-dir=${scratchFolder()}`],
                        {stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe']});
    children.push(child);
    const waiting = new Map(), errors = [];
    let received = '';
    child.stdio[4].setEncoding('utf8').on('data', text => {
        const messages = (received + text).split('\0');
        received = messages.pop();
        for (const message of messages.map(each => JSON.parse(each))) {
            if (message.method === 'Runtime.exceptionThrown') errors.push(message.params.exceptionDetails.exception.description);
            if (message.id) waiting.get(message.id)(message);
        }
    });
    const send = (method, params, sessionId) => new Promise((resolve, reject) => {
        waiting.set(waiting.size + 1, ({result, error}) => error ? reject(new Error(error.message)) : resolve(result));
        child.stdio[3].write(`${JSON.stringify({id: waiting.size, method, params, sessionId})}\0`);
    });
    const {targetId} = await send('Target.createTarget', {url: 'about:blank'});
    const {sessionId} = await send('Target.attachToTarget', {targetId, flatten: true});
    const page = new Page((method, params) => send(method, params, sessionId));
    await page.send('Runtime.enable');
    await page.send('Emulation.setDeviceMetricsOverride', {width: 1366, height: 768, deviceScaleFactor: 1, mobile: false});
    /* Asked to close, it would wait for an answer about unsaved work. */
    const close = () => child.kill('SIGKILL') && once(child, 'exit');
    return Object.assign(page, {errors, close});
}
