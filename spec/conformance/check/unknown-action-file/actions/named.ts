export const named = { run: () => 1 };
