import { type JSX, render } from "preact";
import { useState } from "preact/hooks";
import { Session } from "./session.ts";
import { Shell } from "./shell.tsx";
import { SignIn } from "./sign-in.tsx";
import { useTheme } from "./theme.ts";

function Console(): JSX.Element {
  const [session, setSession] = useState(Session.restore);
  const [theme, toggleTheme] = useTheme();
  return session ? <Shell {...{ session, theme, toggleTheme }} /> : <SignIn onSignedIn={setSession} />;
}

render(<Console />, document.body.appendChild(document.createElement("div")));
