import "@patternfly/patternfly/patternfly-base.css";

import { createRoot } from "react-dom/client";

import { App } from "./App";
import { followTheme } from "./session";
import "./style.css";

followTheme();
const container = document.getElementById("app");
if (container) createRoot(container).render(<App />);
