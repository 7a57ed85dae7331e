export default { run: () => 1 };
