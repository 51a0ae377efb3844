/** Where fletch serves GraphQL. Its `cors.allowedOrigins` must list this page's origin. */
export const endpoint = "http://127.0.0.1:8080/graphql";
