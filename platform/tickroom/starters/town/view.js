// Town's view: the default viewer, with your bag and the shop. It goes on through portals by itself.

const WARES = { sword: 30, shield: 20, potion: 5 }; // the prices that count are in backend.py

const STYLE = `
  .bag { position: absolute; top: 12px; left: 12px; width: 200px; max-height: 70%; padding: 8px 14px; overflow: auto; }
  .bag h2 { margin: 0; font-size: 18px; }
  .bag h3 { margin: 10px 0 4px; color: #ffd766; font-size: 13px; }
  .bag div { display: flex; flex-wrap: wrap; gap: 4px; }
  .bag button { padding: 3px 10px; font-size: 13px; }
`;

export default async function (room, page) {
  const viewer = await page.viewer({ scoreboard: false });
  const panel = make("section", "");
  panel.className = "tr-panel bag";
  viewer.hud.append(make("style", STYLE), panel);

  function button(label, command, args) {
    const made = make("button", label);
    made.onclick = () => {
      made.blur();
      room.command(command, args).catch((error) => page.notice(error.message));
    };
    return made;
  }

  let shown = "";
  viewer.onFrame(({ me, room: place }) => {
    const inTown = room.game.kind === "town";
    const title = inTown ? "Town" : `Dungeon: ${place.playing ? "find the gems" : "time is up"}`;
    const state = JSON.stringify([title, me?.bag]);
    if (state === shown) return;
    shown = state;
    panel.replaceChildren(make("h2", title));
    if (!me) return;
    const items = me.bag.map(({ id, name }) => button(name, "drop", { item: id }));
    panel.append(make("h3", items.length ? "Your bag: click to drop" : "Your bag is empty"), make("div", ...items));
    const wares = Object.entries(WARES).map(([ware, price]) => button(`${ware} ${price}`, "buy", { ware }));
    if (inTown) panel.append(make("h3", "The shop"), make("div", ...wares));
    panel.append(make("h3", "The portal"), button(inTown ? "To a dungeon" : "Back to town", "travel"));
  });
  room.on("event", ({ name, data }) => name === "Told" && page.notice(data.text));
}

function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}
