// Each node keeps one colour for life. Orange and red are left out, since they mean heat and trouble.

const COLOURS = ["#4cc2ff", "#b794ff", "#45dfa2", "#ff85c2", "#e6e06a", "#7d92ff", "#5ee6e6", "#a5dd5f", "#e58cf5", "#b5cdf0", "#d9b99b", "#2fb3a5"];

export const INK = { page: "#090d14", ground: "#0f1622", text: "#e6ecf5", faint: "#8b9ab1", grid: "#ffffff10", accent: "#5eead4", plan: "#ffd166" };
export const FONT = "Inter, system-ui, sans-serif";

export class Palette {
  readonly #colours = new Map<number, string>();

  constructor(private readonly choices: readonly string[]) {}

  /** Gives each newcomer the colour that the fewest of the `living` have. */
  admit(living: number[]): void {
    const users = (colour: string) => living.filter((id) => this.#colours.get(id) === colour).length;
    for (const id of living.filter((id) => !this.#colours.has(id))) {
      this.#colours.set(id, this.choices.reduce((best, colour) => (users(colour) < users(best) ? colour : best)));
    }
  }

  /** Grey for one that was gone before the page opened. */
  of(id: number): string {
    return this.#colours.get(id) ?? INK.faint;
  }
}

export const nodeColours = new Palette(COLOURS);
export const gatewayColours = new Palette([...COLOURS.slice(4), ...COLOURS.slice(0, 4)]);

export const faded = (colour: string, alpha: number): string => colour + Math.round(alpha * 255).toString(16).padStart(2, "0");
