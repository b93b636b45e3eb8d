// The build puts the text of an imported map into the script.

declare module "*.tmx" {
  const text: string;
  export default text;
}

declare module "*.gltf" {
  const text: string;
  export default text;
}
