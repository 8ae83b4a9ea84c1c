import Page, { named } from "../page";

export default Page;
export const getServerSideProps = named("metrics");
