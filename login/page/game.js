// Built from web/page/game.ts by `npm run build`. Do not edit.
var i={};export{i as skin};
