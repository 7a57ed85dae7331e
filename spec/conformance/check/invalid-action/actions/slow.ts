export default { timeout: 'soon', secrets: ['KEY'], run: () => null };
