export default function Page({ route }) {
  return route;
}

// The props are in the page's HTML, and are all of its data.
export const named = (route) => () => ({ props: { route } });
