// Built from web/page/example.ts by `npm run build`. Do not edit.
var C=`{
  "asset": {"version": "2.0"},
  "scene": 0,
  "scenes": [
    {"name": "tower", "nodes": [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29]}
  ],
  "nodes": [
    {"name": "yard", "mesh": 0, "translation": [28.0, -1, 24.0], "scale": [56, 1, 48]},
    {"name": "west deck", "mesh": 0, "translation": [22.0, 3.6, 13.0], "scale": [12, 0.4, 14]},
    {"name": "east deck", "mesh": 0, "translation": [46.0, 3.6, 13.0], "scale": [12, 0.4, 14]},
    {"name": "bridge", "mesh": 0, "translation": [34.0, 3.6, 13.0], "scale": [12, 0.4, 4]},
    {"name": "ramp", "mesh": 1, "translation": [10.0, 0, 10.5], "scale": [12, 4, 5]},
    {"name": "step 1", "mesh": 0, "translation": [46.5, 0, 20.5], "scale": [5, 3.6, 1]},
    {"name": "step 2", "mesh": 0, "translation": [46.5, 0, 21.5], "scale": [5, 3.2, 1]},
    {"name": "step 3", "mesh": 0, "translation": [46.5, 0, 22.5], "scale": [5, 2.8, 1]},
    {"name": "step 4", "mesh": 0, "translation": [46.5, 0, 23.5], "scale": [5, 2.4, 1]},
    {"name": "step 5", "mesh": 0, "translation": [46.5, 0, 24.5], "scale": [5, 2.0, 1]},
    {"name": "step 6", "mesh": 0, "translation": [46.5, 0, 25.5], "scale": [5, 1.6, 1]},
    {"name": "step 7", "mesh": 0, "translation": [46.5, 0, 26.5], "scale": [5, 1.2, 1]},
    {"name": "step 8", "mesh": 0, "translation": [46.5, 0, 27.5], "scale": [5, 0.8, 1]},
    {"name": "step 9", "mesh": 0, "translation": [46.5, 0, 28.5], "scale": [5, 0.4, 1]},
    {"name": "roof", "mesh": 0, "translation": [47.0, 7.6, 9.0], "scale": [10, 0.4, 6]},
    {"name": "pillar 1", "mesh": 0, "translation": [17.0, 0, 19.0], "scale": [1.0, 3.6, 1.0]},
    {"name": "pillar 2", "mesh": 0, "translation": [27.0, 0, 19.0], "scale": [1.0, 3.6, 1.0]},
    {"name": "pillar 3", "mesh": 0, "translation": [27.0, 0, 7.0], "scale": [1.0, 3.6, 1.0]},
    {"name": "pillar 4", "mesh": 0, "translation": [41.0, 0, 7.0], "scale": [1.0, 3.6, 1.0]},
    {"name": "pillar 5", "mesh": 0, "translation": [41.0, 0, 19.0], "scale": [1.0, 3.6, 1.0]},
    {"name": "pillar 6", "mesh": 0, "translation": [51.0, 0, 7.0], "scale": [1.0, 3.6, 1.0]},
    {"name": "well", "mesh": 0, "translation": [27.0, 0, 33.0], "scale": [2, 1.6, 2]},
    {"name": "portcullis", "mesh": 0, "translation": [34.0, 4, 13.0], "scale": [0.4000000000000057, 3, 4], "extras": {"class": "door", "starts_closed": true}},
    {"name": "west lever", "translation": [31, 4, 13], "extras": {"class": "lever", "door": "portcullis"}},
    {"name": "east lever", "translation": [37, 4, 13], "extras": {"class": "lever", "door": "portcullis"}},
    {"name": "start", "translation": [14, 0, 30]},
    {"name": "ladder", "translation": [47, 4, 14], "extras": {"class": "link", "to": "ladder's top"}},
    {"name": "ladder's top", "translation": [47, 8, 10]},
    {"name": "rats", "mesh": 0, "translation": [44.0, 0, 39.0], "scale": [16, 0.1, 10], "extras": {"class": "spawn", "bake": false, "count": 2}},
    {"name": "gate to the vault", "mesh": 0, "translation": [2.5, 0, 42.0], "scale": [3, 2, 4], "extras": {"class": "warp", "bake": false, "dest_space": "vault"}}
  ],
  "meshes": [
    {"name": "box", "primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]},
    {"name": "wedge", "primitives": [{"attributes": {"POSITION": 2}, "indices": 3}]}
  ],
  "accessors": [
    {"bufferView": 0, "byteOffset": 0, "componentType": 5126, "count": 8, "type": "VEC3", "min": [-0.5, 0, -0.5], "max": [0.5, 1, 0.5]},
    {"bufferView": 1, "byteOffset": 0, "componentType": 5121, "count": 36, "type": "SCALAR"},
    {"bufferView": 0, "byteOffset": 96, "componentType": 5126, "count": 6, "type": "VEC3", "min": [-0.5, 0, -0.5], "max": [0.5, 1, 0.5]},
    {"bufferView": 1, "byteOffset": 36, "componentType": 5121, "count": 24, "type": "SCALAR"}
  ],
  "bufferViews": [
    {"buffer": 0, "byteOffset": 0, "byteLength": 168, "byteStride": 12},
    {"buffer": 0, "byteOffset": 168, "byteLength": 60}
  ],
  "buffers": [
    {"byteLength": 228, "uri": "data:application/octet-stream;base64,AAAAvwAAAAAAAAC/AAAAvwAAAAAAAAA/AAAAvwAAgD8AAAC/AAAAvwAAgD8AAAA/AAAAPwAAAAAAAAC/AAAAPwAAAAAAAAA/AAAAPwAAgD8AAAC/AAAAPwAAgD8AAAA/AAAAvwAAAAAAAAC/AAAAvwAAAAAAAAA/AAAAPwAAAAAAAAC/AAAAPwAAAAAAAAA/AAAAPwAAgD8AAAC/AAAAPwAAgD8AAAA/AAEDAAMCBAYHBAcFAAQFAAUBAgMHAgcGAAIGAAYEAQUHAQcDAAEFAAUEAgQFAgUDAAIDAAMBAAQCAQMF"}
  ]
}
`;var j=`<?xml version="1.0" encoding="UTF-8"?>
<map version="1.10" orientation="orthogonal" renderorder="right-down" width="44" height="24" tilewidth="16" tileheight="16" infinite="0" nextlayerid="3" nextobjectid="16">
 <objectgroup id="1" name="Collision">
  <object id="1" x="0" y="0" width="704" height="16"/>
  <object id="2" x="0" y="368" width="704" height="16"/>
  <object id="3" x="0" y="16" width="16" height="352"/>
  <object id="4" x="688" y="16" width="16" height="352"/>
  <object id="5" x="224" y="16" width="32" height="144"/>
  <object id="6" x="224" y="224" width="32" height="144"/>
  <object id="7" x="384" y="96" width="32" height="192"/>
  <object id="8" x="512" y="16" width="32" height="112"/>
  <object id="9" x="512" y="256" width="32" height="112"/>
 </objectgroup>
 <objectgroup id="2" name="Things">
  <object id="10" name="start" x="80" y="176" width="32" height="32"/>
  <object id="11" name="gate" type="door" x="224" y="160" width="32" height="64">
   <properties>
    <property name="starts_closed" type="bool" value="true"/>
   </properties>
  </object>
  <object id="12" name="outer lever" type="lever" x="176" y="144" width="16" height="16">
   <properties>
    <property name="door" value="gate"/>
   </properties>
  </object>
  <object id="13" name="inner lever" type="lever" x="288" y="144" width="16" height="16">
   <properties>
    <property name="door" value="gate"/>
   </properties>
  </object>
  <object id="14" name="warden" type="spawn" x="448" y="144" width="128" height="96">
   <properties>
    <property name="count" type="int" value="3"/>
   </properties>
  </object>
  <object id="15" name="stairs to the tower" type="warp" x="640" y="160" width="48" height="64">
   <properties>
    <property name="dest_space" value="tower"/>
   </properties>
  </object>
 </objectgroup>
</map>
`;function Q(e){let t=new DOMParser().parseFromString(e,"text/xml").documentElement,a=Number(t.getAttribute("tilewidth"));return[...t.querySelectorAll("object")].map(o=>{let n=s=>Number(o.getAttribute(s))/a,i={x:n("width"),y:n("height")};return{...{x:n("x")+i.x/2,y:n("y")+i.y/2},size:i,name:o.getAttribute("name")??"",class:o.getAttribute("type")??void 0}})}function W(e){let{nodes:t}=JSON.parse(e);return t.map(({name:a,translation:[o,n,i]=[0,0,0],scale:r,extras:s})=>{let u=t.some(d=>d.extras?.to===a);return{x:o,y:i,z:n,size:r&&{x:r[0],y:r[2]},name:a,class:u?"link":s?.class}})}var H=new Map([["vault",Q(j)],["tower",W(C)]]),O=e=>H.has(e);function N(e){let t=a=>e.isFloor(a)===!1||e.floorPolygons.some(o=>o.isClosed);return(H.get(e.space.name)??[]).flatMap(({x:a,y:o,z:n,size:i,name:r,class:s})=>{switch(s){case"lever":return[{x:a,y:o,z:n,colour:"#fbbf24",label:"lever (U)"}];case"link":return[{x:a,y:o,z:n,colour:"#7dd3fc",label:`${r} (U)`}];case"door":return t({x:a,y:o})?[{x:a,y:o,z:n,size:i,colour:"#fbbf24",label:r}]:[];case"warp":return[{x:a,y:o,z:n,size:i,colour:"#c4b5fd",label:r}];default:return[]}})}import{HostedMatch as Y}from"./worldmesh.js";function p(e,t,...a){let o=Object.assign(document.createElement(e),{className:t});return o.append(...a),o}function S(e,t){e.textContent!==t&&(e.textContent=t)}function I({target:e,code:t}){return e instanceof Element?e.matches("input:not([type=checkbox]), textarea, select, dialog, dialog *")?!0:e.closest("#hud")!==null&&/^(Space|Enter|NumpadEnter|Shift|Arrow)/.test(t):!1}var y=Uint8Array.of(1),m=12,R=10,T=e=>e.length===1&&e[0]===y[0],b=class{lead=0;checksum=0;get ranks(){return Math.abs(this.lead)>=m?[+(this.lead<0),+(this.lead>0)]:void 0}apply(t,a){for(let[o,{team:n}]of a.entries())!this.ranks&&t.some(i=>i.seat===o&&T(i.data))&&(this.lead+=n===0?1:-1);this.checksum=Math.imul(this.checksum,31)+this.lead>>>0}};var q=1e3;function L(e,t){return e.style.cssText=t,e}var g=class{#t;#i=L(p("span",""),"position: absolute; top: -8px; width: 22px; height: 22px; border-radius: 50%; background: #ffd166; translate: -50%; transition: left 0.1s");#a=L(p("div","",this.#i),"position: relative; height: 6px; margin: 14px 11px; background: linear-gradient(90deg, #5eead4 49.7%, #fff 0 50.3%, #f07178 0)");#s=L(p("p",""),"text-align: center");#n=p("p","hint");#e=p("button","primary",p("kbd","","Space")," Pull");#o=0;constructor(t,a){this.#t=t,Object.assign(this.#a,{role:"meter",ariaLabel:"Lead of team 1",ariaValueMin:-m,ariaValueMax:m}),this.#e.onclick=a;let o=n=>{n.code!=="Space"||!this.#r||I(n)||(n.stopPropagation(),n.preventDefault(),n.repeat||this.#e.click())};addEventListener("keydown",o,{signal:t.signal,capture:!0}),t.element.append(this.#a,this.#s,this.#e,this.#n)}get#r(){return this.#t.as==="player"&&!this.#t.match.verdict}update({lead:t,ranks:a},o,n=!0){let i=`Team ${t>0?1:2}`;this.#i.style.left=`${50-50*t/m}%`,this.#a.ariaValueNow=String(t),S(this.#s,t===0?"The teams are level":a?`${i} has pulled the rope over`:`${i} leads by ${Math.abs(t)} of ${m}`),S(this.#n,o),this.#n.hidden=!o,this.#e.hidden=!this.#r,this.#e.disabled=!n||a!==void 0,!(!a||!this.#r||performance.now()<this.#o)&&(this.#o=1/0,this.#t.lobby.report(a).catch(r=>{r.outcome!=="refused"&&(this.#o=performance.now()+q)}))}};function v({client:e,signal:t},a){let o=setInterval(a,1e3/e.world.tickHz);t.addEventListener("abort",()=>clearInterval(o)),a()}var F=2,X=20;function z(e,t){let a=t?"the other players":"the host";return e.includes("connecting")?`Connecting to ${a}\u2026`:e.includes("relay")?`Connected to ${a} through the server's relay.`:`Connected to ${a} directly.`}function D(e){let{client:t,lobby:a,signal:o}=e,n=new Y(a,e.match);o.addEventListener("abort",()=>n.close());let i=new b,r=()=>Uint8Array.of(F,i.lead+m),s=new Set,u=new g(e,()=>n.isHost?s.add(t.me.id):n.send(y)),d=!1,A=0;n.on("path",({path:h})=>h!=="connecting"&&!n.isHost&&n.send(r())),n.on("message",({from:h,data:l})=>{let[c,f=1/0]=l;T(l)&&n.isHost&&s.add(h),!(c!==F||f>2*m||n.isHost&&d)&&(i.lead=f-m,d=!0)}),v(e,()=>{let{players:h,verdict:l}=e.match,c=i.lead;n.isHost&&!l&&(i.apply(h.flatMap(({player:w},E)=>s.has(w)?[{seat:E,data:y}]:[]),h),d||=s.size>0,A=i.lead===c?(A+1)%X:0,d&&A===0&&n.send(r())),s.clear();let f=[...n.paths.values()];u.update(i,l?"":z(f,n.isHost),f.some(w=>w!=="connecting"))})}function U(e){let{client:t,signal:a,match:{id:o}}=e,n=new b,i=new g(e,()=>t.sendInput(o,y)),r=[],s=e.as==="replay"?1:1/0,u=!1,d="",A=p("button","","Skip to the end");A.onclick=()=>s=1/0,e.element.append(A);let h=[t.on("frame",({record:l,frame:c})=>l===o&&r.push(c)),t.on("relayEnded",({record:l,frames:c})=>{l===o&&(u=!0,c===void 0&&(d="This match is no longer kept."))}),()=>t.unfollow(o)];a.addEventListener("abort",()=>h.forEach(l=>l())),t.follow(o,0),v(e,()=>{let l;for(let{number:f,inputs:w,mismatch:E}of r.splice(0,s))n.apply(w,e.match.players),(f+1)%R===0&&(l={frame:f,checksum:n.checksum}),E&&(d=`The players' games have differed since frame ${E.frame}.`);l&&e.as==="player"&&!e.match.verdict&&t.sendChecksum(o,l.frame,l.checksum);let c=e.as==="replay"&&u&&r.length===0;A.hidden=s===1/0||c,i.update(n,d||(c?"The replay has ended.":""))})}var[J,Z,ee]=[4,5,6],[M,te,ae]=[100,100,30],K={Pelt:"Rough Pelt",Potion:"Healing Potion"},P=3600,ne=3,oe=new Map([["vault","The vault. Stand by a lever and press U to open the gate. The stairs in the east lead to the tower. X leaves."],["tower","The tower. Lighter floors are higher, and dashed ones are over your head. The ramp in the north-west rises to the east. Climb it, and press U at a lever or the ladder. X leaves."]]),k=new WeakSet,x=({me:e})=>e.space===0;function _(e){return e.kind==="player"?e.fields.side??void 0:void 0}function $({me:e,space:t},a){let o=_(e),n=_(a);return t.name==="arena"&&o!==void 0&&o.in_match===n?.in_match&&o.team!==n.team}function re(e,t){return $(e,t)||!["player","loot","missile","horse"].includes(t.kind)}function V({client:e},t,a){let o=({x:r,y:s})=>Math.hypot(r-e.predicted.x,s-e.predicted.y),n=({z:r})=>Math.abs(r-e.predictedZ)<=ne;return[...e.entities.values()].filter(r=>t(r)&&n(r)&&o(r)<=a).sort((r,s)=>o(r)-o(s))[0]}var Le={look(e,t){switch(e.kind){case"player":{let{name:a,health:o}=e.fields,n=a?"#5eead4":"#7c93b8";return{shape:"drop",colour:$(t,e)?"#f07178":n,radius:a?.7:.55,label:a,health:o/M}}case"monster":{let{name:a,health:o}=e.fields;return{shape:"arrow",colour:a?"#fb923c":"#f07178",radius:a?.75:.6,label:a,isLabelFaint:!0,health:o/ae}}case"loot":return{shape:"diamond",colour:"#ffd166",radius:.55};case"missile":return{colour:"#e9d5ff",radius:.25};case"horse":return{colour:"#a9805b",radius:1.1};default:return}},marks:N,arrive({client:e,log:t}){let a=oe.get(e.space.name);a&&t(a)},meters:({me:e,record:t})=>[...e.kind==="player"?[{label:"Health",value:e.fields.health,max:M,colour:"#f07178"},{label:"Mana",value:e.fields.mana??0,max:te,colour:"#82aaff"},{label:"Kills",value:e.fields.kills??0}]:[],{label:"Gold",value:Number(t.gold??0)},{label:"Potions",value:t.items?.filter(a=>a.ware==="Potion").length??0}],actions:[{code:"Space",label:"Strike",run(e){let t=V(e,a=>re(e.client,a),J);t?e.client.command({Strike:{target:t.id,seen:Math.round(e.tick)}}):e.float(e.client.predicted,"no foe is in reach","#94a3b8")}},{code:"KeyF",label:"Shoot",run:({client:e,pointer:t})=>e.command({Shoot:{direction:[t.x-e.predicted.x,t.y-e.predicted.y]}})},{code:"KeyQ",label:"Nova",run:({client:e})=>e.command("Nova")},{code:"ShiftLeft",label:"Dash",run:({client:e})=>e.command("Dash")},{code:"KeyE",label:"Loot",run(e){let t=V(e,({kind:a})=>a==="loot",Z);t?e.client.command({Grab:t.id}):e.float(e.client.predicted,"no loot is in reach","#94a3b8")}},{code:"KeyR",label:"Drink",run({client:e,log:t,float:a}){let o=e.record.items?.find(n=>n.ware==="Potion");o?e.request({Drink:o.serial}).catch(n=>t(n.message)):a(e.predicted,"no potion","#94a3b8")}},{code:"KeyP",label:"Buy potion",run({client:e,log:t,float:a}){let o=()=>a(e.predicted,"a potion for 3 gold","#ffd166");e.request("BuyPotion").then(o,n=>t(n.message))}},{code:"KeyM",label:"Ride",run({client:e}){e.command(k.has(e)?"Dismount":"Mount"),k.delete(e)||k.add(e)}},{code:"KeyC",label:"Crypt",isShown:x,run:({client:e})=>e.command(x(e)?"EnterCrypt":"Leave")},{code:"KeyV",label:"Vault",isShown:x,run:({client:e})=>e.command("EnterVault")},{code:"KeyT",label:"Tower",isShown:x,run:({client:e})=>e.command("EnterTower")},{code:"KeyU",label:"Use",isShown:({space:e})=>O(e.name),run:({client:e})=>e.command("Use")},{code:"KeyX",label:"Leave",isShown:e=>!x(e),run:({client:e})=>e.command("Leave")}],social:{money:"gold",items:({record:e})=>(e.items??[]).map(({serial:t,ware:a})=>({choice:t,label:K[a]})),labelOf:({ware:e})=>K[e],categories:["hides","potions"],listingSeconds:[48*P,12*P,P,60,5],prices:{guild:20,letter:1},destinations:[{name:"crypt",label:"the crypt"}],partyMeters:({health:e})=>[{label:"Health",value:e,max:M,colour:"#f07178"}]},modes:{duel:{about:"Fight in the arena, striking with Space. The first to fall loses."},brawl:{about:"Fight in the arena until anyone falls. A guard takes less from each blow."},tug:{about:"A tug of war: press Space faster than the other side.",play:U},"hosted tug":{about:"The tug of war in teams, run by one player's browser.",play:D}},hear({client:e,float:t,ring:a,log:o},{source:n,position:i=e.predicted,event:r}){if(r==="Nova"&&a(i,ee,"#82aaff"),r==="Fell"&&n===e.me.id&&(k.delete(e),o("You have fallen, and will be up in a moment.")),typeof r!="string"&&("Hit"in r&&t(i,`\u2212${r.Hit.damage}`,n===e.me.id?"#f07178":"#ffffff"),"Stranded"in r&&o(r.Stranded),"Looted"in r)){let{gold:s,items:u}=r.Looted;o(`You pick up ${[`${s} gold`,...u.map(d=>`a ${d.ware.toLowerCase()}`)].join(" and ")}.`)}}};export{Le as skin};
